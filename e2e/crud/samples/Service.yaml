apiVersion: v1
kind: Service
metadata:
  name: $(name)
spec:
  selector: {app: $(name)}
  ports:
    - {name: http, port: 80}
---
spec:
  ports:
    - {name: http, port: 81}
