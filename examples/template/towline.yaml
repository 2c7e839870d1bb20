# yaml-language-server: $schema=../../towline.schema.json
# Start `towline sandbox`, export the KUBECONFIG that it prints, and run `towline deploy greeter` here.
apps:
  greeter:
    source: { dir: . }
    namespace: greeter
    installs:
      - template:
          paths: [greeter.yaml]
          values:
            replicas: 2
            greeting: Hello from $(app.name)$
            ports: [{ port: 80, targetPort: 5678 }]
