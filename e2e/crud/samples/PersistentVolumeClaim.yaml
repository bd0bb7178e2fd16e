apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: $(name)
spec:
  accessModes: [ReadWriteOnce]
  storageClassName: $(name)
  resources:
    requests: {storage: 1Gi}
---
metadata:
  annotations: {example.com/note: edited}
