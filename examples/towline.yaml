# yaml-language-server: $schema=../towline.schema.json
# Start `towline sandbox`, export the KUBECONFIG that it prints, and run `towline deploy --all` here.
clusters:
  sandbox: { context: sandbox }

apps:
  hello:
    source: { dir: manifests }
    namespace: hello
    cluster: sandbox

  shop:
    source: { dir: kustomize }
    targets:
      staging:
        cluster: sandbox
        namespace: shop-staging
        source: { path: overlays/staging }
      production:
        cluster: sandbox
        namespace: shop-production
        source: { path: overlays/production }

  greeter:
    source: { dir: bundle }
    namespace: greeter
    cluster: sandbox

  notes:
    source: { dir: helm }
    installs:
      - helm: { values: { replicas: 2 } }
    namespace: notes
    cluster: sandbox
