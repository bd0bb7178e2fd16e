namePrefix: shop-
resources: [web.yaml]
configMapGenerator:
  - name: settings
    literals: [colour=green]
