apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata:
  name: greeter.v1.1.0
  annotations:
    olm.skipRange: ">=0.9.0 <1.1.0"
spec:
  displayName: Greeter
  description: The shape of an operator. Its container only idles.
  version: 1.1.0
  replaces: greeter.v1.0.0
  installModes:
    - { type: OwnNamespace, supported: true }
    - { type: SingleNamespace, supported: true }
    - { type: MultiNamespace, supported: false }
    - { type: AllNamespaces, supported: true }
  customresourcedefinitions:
    owned:
      - name: greetings.greeter.example.com
        version: v1
        kind: Greeting
  install:
    strategy: deployment
    spec:
      permissions:
        - serviceAccountName: greeter
          rules:
            - apiGroups: [greeter.example.com]
              resources: [greetings]
              verbs: [get, list, watch]
      deployments:
        - name: greeter
          spec:
            replicas: 1
            selector:
              matchLabels:
                app: greeter
            template:
              metadata:
                labels:
                  app: greeter
              spec:
                serviceAccountName: greeter
                containers:
                  - name: operator
                    image: registry.k8s.io/pause:3.10
                    env:
                      - name: WATCH_NAMESPACE
                        valueFrom:
                          fieldRef:
                            fieldPath: metadata.annotations['olm.targetNamespaces']
