# kubectl apply -k deploy/kubernetes; docs/kubernetes.md has the steps.
resources:
  - sandboxes.yaml
  - serve.yaml
images:
  - name: ctrun/serve-kubernetes
    newName: registry.example.com/ctrun/serve-kubernetes
configMapGenerator:
  - name: ctrun-config
    namespace: ctrun
    files: [config.yaml]
