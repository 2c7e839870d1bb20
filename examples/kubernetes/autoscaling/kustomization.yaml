namespace: towline
resources: [render.yaml]
