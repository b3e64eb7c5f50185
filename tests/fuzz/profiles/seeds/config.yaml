default_profile: strict
ceiling: coding
images: ["ctrun/*"]
registry: registry.example.com
