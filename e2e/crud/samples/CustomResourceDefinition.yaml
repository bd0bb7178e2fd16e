apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: widgets.$(name).example.com
spec:
  group: $(name).example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets, shortNames: [$(name)-a]}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                size: {type: integer}
---
spec:
  names: {shortNames: [$(name)-b]}
