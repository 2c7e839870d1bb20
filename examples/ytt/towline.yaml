# yaml-language-server: $schema=../../towline.schema.json
# Needs ytt on PATH. Start `towline sandbox`, export the KUBECONFIG that it prints, and run `towline deploy workers` here.
apps:
  workers:
    source: { dir: . }
    namespace: workers
    installs:
      - ytt:
          paths: [workers.yaml]
          values:
            queues: [mail, billing]
