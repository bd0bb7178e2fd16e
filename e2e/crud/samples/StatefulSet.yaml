apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: $(name)
spec:
  replicas: 0
  serviceName: $(name)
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
