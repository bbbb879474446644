from drift_exporter.cli.main import main

main()
