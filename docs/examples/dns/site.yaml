apiVersion: v1
kind: Namespace
metadata:
  name: shop
  annotations:
    federation.alpha.kubernetes.io/cluster-selector: region in (eu,asia)
---
# It has no data of its own: that is read from the Secret of this name in oslo.
apiVersion: v1
kind: Secret
metadata:
  name: shop-tls
  namespace: shop
  annotations:
    federation.kubernetes.io/source: oslo
type: kubernetes.io/tls
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: shop
spec:
  replicas: 2
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
      - name: web
        image: nginx:1.27
        readinessProbe:
          httpGet: {path: /, port: 80}
---
apiVersion: v1
kind: Service
metadata:
  name: web
  namespace: shop
spec:
  selector: {app: web}
  ports:
  - port: 80
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: web
  namespace: shop
spec:
  tls:
  - hosts: [shop.example.com]
    secretName: shop-tls
  rules:
  - host: shop.example.com
    http:
      paths:
      - path: /
        pathType: Prefix
        backend:
          service: {name: web, port: {number: 80}}
