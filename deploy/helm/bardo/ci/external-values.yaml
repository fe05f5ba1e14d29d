# A second clade on servers that others run, behind an ingress controller.
clade: second
image:
  repository: registry.example.org/bardo
secrets:
  existing: second-clade
embeddings: Xenova/all-MiniLM-L6-v2
nats:
  bundled: false
  external:
    urls: [tls://a.nats.example.org:4222, tls://b.nats.example.org:4222, tls://c.nats.example.org:4222]
postgresql:
  bundled: false
  external:
    url: postgresql://second@db.example.org/bardo?sslmode=require
gateway:
  mintTokens: false
ingress:
  enabled: true
  host: bardo.example.org
  tlsSecret: bardo-example-org
  from:
    - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: ingress}}
networkPolicy:
  metricsFrom:
    - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}}
telemetry:
  otlpEndpoint: http://collector.monitoring:4318
  dashboard: {enabled: true}
