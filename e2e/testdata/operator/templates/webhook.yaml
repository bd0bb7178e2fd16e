apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: operator
webhooks:
  - name: gizmos.operator.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig:
      service: {name: operator, namespace: {{ .Release.Namespace }}}
    rules:
      - {apiGroups: [operator.example.com], apiVersions: [v1], resources: [gizmos], operations: [CREATE]}
