# Build from the repository's root: docker build -f exporter/Dockerfile -t drift-exporter .
FROM python:3.13-slim AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY exporter exporter
COPY prometheus prometheus
COPY alertmanager alertmanager
COPY grafana grafana
COPY docs/runbooks.md docs/
RUN python -m venv /opt/venv \
 && /opt/venv/bin/pip install --no-cache-dir -c constraints.txt '.[cloud,delta,estimate,mysql,trino]'

FROM python:3.13-slim
COPY --from=build /opt/venv /opt/venv
# LightGBM needs OpenMP.
RUN apt-get update && apt-get install -y --no-install-recommends libgomp1 && rm -rf /var/lib/apt/lists/*
# A new volume takes its owner from the folder that it is mounted on; compose keeps passwords in these.
RUN useradd --uid 10001 --no-create-home --home-dir /tmp drift \
 && install -d -o drift /secrets/helpdesk /secrets/drift_reader /secrets/admin
ENV PATH=/opt/venv/bin:$PATH PYTHONUNBUFFERED=1 DRIFT_CONFIG=/config/drift.yml
USER 10001
EXPOSE 10187
ENTRYPOINT ["drift-exporter"]
CMD ["serve", "-c", "/config/drift.yml", "--listen", "0.0.0.0:10187"]
