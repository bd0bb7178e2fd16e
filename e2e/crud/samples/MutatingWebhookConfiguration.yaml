apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: $(name)
webhooks:
  - name: $(name).example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    timeoutSeconds: 1
    clientConfig:
      service: {namespace: $(namespace), name: no-such-service}
    rules:
      - {apiGroups: [$(name).example.com], apiVersions: [v1], operations: [CREATE], resources: [widgets]}
---
webhooks:
  - name: $(name).example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    timeoutSeconds: 2
    clientConfig:
      service: {namespace: $(namespace), name: no-such-service}
    rules:
      - {apiGroups: [$(name).example.com], apiVersions: [v1], operations: [CREATE], resources: [widgets]}
