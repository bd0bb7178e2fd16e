apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: widgets.$(name).example.com
spec:
  group: $(name).example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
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
apiVersion: $(name).example.com/v1
kind: Widget
metadata:
  name: $(name)
spec: {size: 1}
---
spec: {size: 2}
