apiVersion: v2
name: bardo
description: One clade of Bardo, which scores agents against outcomes, retires the stale ones, and proves why.
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.27.0-0"
