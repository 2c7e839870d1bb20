namespace: towline
resources: [namespace.yaml, redis.yaml, server.yaml, pools.yaml]
configMapGenerator:
  - name: towline
    files: [towline.yaml]
    # Towline reloads its config, so a change needs no new pods.
    options: { disableNameSuffixHash: true }
patches:
  - path: process.yaml
    target: { kind: Deployment }
