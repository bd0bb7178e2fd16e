apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: $(name)
spec:
  ingressClassName: $(name)
  rules:
    - host: one.example.com
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: {name: web, port: {number: 80}}
---
spec:
  ingressClassName: $(name)
  rules:
    - host: two.example.com
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: {name: web, port: {number: 80}}
