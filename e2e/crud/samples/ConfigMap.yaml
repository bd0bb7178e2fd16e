apiVersion: v1
kind: ConfigMap
metadata:
  name: $(name)
data: {colour: red}
---
data: {colour: blue}
