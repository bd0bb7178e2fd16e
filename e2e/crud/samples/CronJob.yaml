apiVersion: batch/v1
kind: CronJob
metadata:
  name: $(name)
spec:
  suspend: true
  schedule: 0 1 * * *
  jobTemplate:
    spec:
      template:
        metadata:
          labels: {app: $(name)}
        spec:
          nodeSelector: {example.com/no-such-node: "true"}
          restartPolicy: Never
          containers:
            - {name: main, image: "example.com/app:1"}
---
spec:
  schedule: 0 2 * * *
