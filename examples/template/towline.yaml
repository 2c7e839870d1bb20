# yaml-language-server: $schema=../../towline.schema.json
# Start `towline sandbox`, export the KUBECONFIG that it prints, and run `towline deploy welcome` here.
apps:
  welcome:
    source: { dir: . }
    namespace: welcome
    installs:
      - template:
          paths: [welcome.yaml]
          values:
            replicas: 2
            greeting: Hello from $(app.name)$
            ports: [{ port: 80, targetPort: 5678 }]
