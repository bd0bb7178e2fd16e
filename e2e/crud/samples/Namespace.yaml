apiVersion: v1
kind: Namespace
metadata:
  name: $(name)
---
metadata:
  annotations: {example.com/note: edited}
