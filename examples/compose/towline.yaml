# The config that docker-compose.yml mounts. Put a kubeconfig beside it, and your apps in apps/.
redis: { url: { env: TOWLINE_REDIS_URL } }
encryptionKey: { env: TOWLINE_KEY }
server:
  tokens:
    - { name: admin, token: { env: TOWLINE_TOKEN }, role: admin }
clusters:
  main: { kubeconfig: ./kubeconfig }
include: [apps/*.yaml]
