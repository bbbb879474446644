-- The exporter's role, which can read what the demo writes and nothing more.
\set password `cat "$READER_PASSWORD_FILE"`
CREATE ROLE drift_reader LOGIN PASSWORD :'password';
ALTER ROLE drift_reader SET default_transaction_read_only = on;
ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT SELECT ON TABLES TO drift_reader;
