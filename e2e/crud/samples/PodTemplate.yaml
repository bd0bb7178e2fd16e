apiVersion: v1
kind: PodTemplate
metadata:
  name: $(name)
template:
  metadata:
    labels: {app: $(name)}
  spec:
    nodeSelector: {example.com/no-such-node: "true"}
    containers:
      - {name: main, image: "example.com/app:1"}
---
template:
  spec:
    containers:
      - {name: main, image: "example.com/app:2"}
