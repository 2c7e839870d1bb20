redis: { url: { env: TOWLINE_REDIS_URL } }
encryptionKey: { env: TOWLINE_KEY }
server:
  listen: 0.0.0.0:8080
  tokens:
    - { name: admin, token: { env: TOWLINE_TOKEN }, role: admin }
clusters:
  # Each pool's own service account.
  here: {}
apps: {}
