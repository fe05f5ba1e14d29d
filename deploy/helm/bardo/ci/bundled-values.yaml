# Enough to render and install. The secrets are placeholders, so no pod could start on them.
image:
  repository: registry.example.org/bardo
secrets:
  serviceToken: placeholder
  ownerToken: placeholder
  accountJwt: placeholder
  accountKey: placeholder
  cladeKey: placeholder
  postgresPassword: placeholder
  webhookSecret: placeholder
  gatewayCrt: placeholder
  gatewayKey: placeholder
  caCrt: placeholder
nats:
  secrets:
    authConf: placeholder
    tlsCrt: placeholder
    tlsKey: placeholder
    caCrt: placeholder
webhooks:
  enabled: true
  urls: [https://hooks.example.org/bardo]
