apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata:
  name: $(name)
handler: none
overhead:
  podFixed: {memory: 1Mi}
---
overhead:
  podFixed: {memory: 2Mi}
