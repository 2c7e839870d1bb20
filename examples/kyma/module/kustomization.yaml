namespace: kiosk
resources:
  - kiosks.crd.yaml
  - deployment.yaml
