backend: kubernetes
registry: registry.example.com/ctrun
