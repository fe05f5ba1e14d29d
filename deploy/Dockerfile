# From the root of a clone: docker build -f deploy/Dockerfile -t bardo .
ARG BASE=python:3.11.13-slim-bookworm

FROM ${BASE} AS build
ARG EXTRAS=gateway,telemetry,embeddings
WORKDIR /src
COPY pyproject.toml constraints.txt README.md ./
COPY contracts contracts
COPY shared shared
COPY services services
RUN python -m venv /opt/bardo \
    && /opt/bardo/bin/pip install --no-cache-dir --constraint constraints.txt ".[${EXTRAS}]" \
    && /opt/bardo/bin/pip uninstall --yes pip setuptools

FROM ${BASE}
RUN groupadd --gid 10001 bardo \
    && useradd --uid 10001 --gid 10001 --home-dir /var/lib/bardo --shell /usr/sbin/nologin bardo \
    && install -d -o 10001 -g 10001 /var/lib/bardo
COPY --from=build /opt/bardo /opt/bardo
# Only /var/lib/bardo and /tmp are written to, so the root may be read-only.
ENV PATH=/opt/bardo/bin:$PATH \
    HOME=/var/lib/bardo \
    BARDO_HOME=/var/lib/bardo \
    PYTHONDONTWRITEBYTECODE=1 \
    PYTHONUNBUFFERED=1
USER 10001:10001
WORKDIR /var/lib/bardo
EXPOSE 8080 9464
ENTRYPOINT ["bardo"]
CMD ["--help"]
