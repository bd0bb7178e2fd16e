apiVersion: v1
kind: Pod
metadata:
  name: $(name)
spec:
  nodeSelector: {example.com/no-such-node: "true"}
  containers:
    - {name: main, image: "example.com/app:1"}
---
metadata:
  annotations: {example.com/note: edited}
