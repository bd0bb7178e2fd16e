apiVersion: v1
kind: PersistentVolume
metadata:
  name: $(name)
spec:
  accessModes: [ReadWriteOnce]
  storageClassName: $(name)
  capacity: {storage: 1Gi}
  csi: {driver: $(name).example.com, volumeHandle: none}
---
spec:
  capacity: {storage: 2Gi}
