global:
  scrape_interval: 15s
  evaluation_interval: 15s
rule_files: [/etc/bardo/alerts.yaml]
scrape_configs:
  - job_name: bardo
    # A service's name has one address for each replica.
    dns_sd_configs:
      - names: [succession, intake, fitness, senescence, lookout, curator, thanatopsis, library, rules, daimon, dreams, webhooks]
        type: A
        port: 9464
