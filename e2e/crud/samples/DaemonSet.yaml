apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: $(name)
spec:
  selector:
    matchLabels: {app: $(name)}
  template:
    metadata:
      labels: {app: $(name)}
    spec:
      nodeSelector: {example.com/no-such-node: "true"}
      containers:
        - {name: main, image: "example.com/app:1"}
---
spec:
  template:
    spec:
      containers:
        - {name: main, image: "example.com/app:2"}
