apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata:
  name: $(name)
spec:
  controller: example.com/$(name)
  parameters: {kind: Settings, name: one}
---
spec:
  parameters: {name: two}
