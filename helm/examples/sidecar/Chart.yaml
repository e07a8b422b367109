apiVersion: v2
name: bank
description: The sample bank with holdgate in its pods. Copy the pattern into your own API's chart.
version: 0.1.0
# For an init container that keeps running.
kubeVersion: ">=1.29.0-0"
dependencies:
  - name: holdgate
    version: 0.1.0
    repository: file://../../holdgate
