apiVersion: batch/v1
kind: Job
metadata:
  name: $(name)
spec:
  suspend: true
  parallelism: 1
  template:
    metadata:
      labels: {app: $(name)}
    spec:
      nodeSelector: {example.com/no-such-node: "true"}
      restartPolicy: Never
      containers:
        - {name: main, image: "example.com/app:1"}
---
spec: {parallelism: 2}
