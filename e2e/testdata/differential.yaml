# What differential_test.cpp builds its requests from. An object is `base` with some `pieces` merged in.
# Pieces serve as merge and strategic patches too, and so do `removals`. `mistakes` are pieces that are wrong.
- collection: /api/v1/namespaces/default/configmaps
  base: {apiVersion: v1, kind: ConfigMap}
  pieces:
  - {data: {a: "1"}}
  - {data: {a: "2", b: "2"}}
  - {data: {c: "<é>"}}
  - {data: {}}
  - {binaryData: {d: AQI=}}
  - {metadata: {labels: {l: one}}}
  - {metadata: {labels: {l: two, m: two}}}
  - {metadata: {annotations: {k: v}}}
  - {metadata: {finalizers: [example.com/a, example.com/b]}}
  - {metadata: {finalizers: [example.com/c, example.com/a]}}
  - {metadata: {ownerReferences: [{apiVersion: v1, kind: Pod, name: p, uid: u}]}}
  - {metadata: {ownerReferences: [{apiVersion: v1, kind: Pod, name: q, uid: u}, {apiVersion: v1, kind: Pod, name: r, uid: v}]}}
  removals:
  - {data: {a: null}}
  - {data: null}
  - {metadata: {labels: {l: null, m: null}}}
  - {metadata: {finalizers: null}}
  - {metadata: {managedFields: [{}]}}
  directives:
  - {data: {$patch: delete}}
  - {data: {$retainKeys: [a], a: "3"}}
  - {metadata: {$deleteFromPrimitiveList/finalizers: [example.com/a]}}
  - {metadata: {$setElementOrder/finalizers: [example.com/b, example.com/a]}}
  - {metadata: {ownerReferences: [{$patch: delete, uid: u}]}}
  - {$patch: merge}
  operations:
  - {op: add, path: /data/a, value: "4"}
  - {op: replace, path: /data/b, value: "4"}
  - {op: remove, path: /data/a}
  - {op: test, path: /data/a, value: "1"}
  - {op: move, from: /data/b, path: /data/c}
  - {op: copy, from: /data/a, path: /data/b}
  - {op: add, path: /metadata/finalizers/-, value: example.com/d}
  - {op: remove, path: /metadata/finalizers/-1}
  - {op: add, path: /data/a, value: 4}
  - {op: jump, path: /data}
  mistakes:
  - {data: {a: 1}}
  - {data: {"a b": c}}
  - {binaryData: {d: "?"}}
  - {date: {a: b}}
  - {metadata: {labels: {l: "not valid"}}}
  - {metadata: {name: other}}
  - {metadata: {namespace: kube-system}}
  - {metadata: {uid: other}}

- collection: /api/v1/namespaces/default/secrets
  base: {apiVersion: v1, kind: Secret}
  pieces:
  - {data: {a: MQ==}}
  - {data: {a: Mg==, b: Mg==}}
  - {stringData: {a: three}}
  - {stringData: {c: four}}
  - {type: Opaque}
  - {metadata: {labels: {l: one}}}
  removals:
  - {data: {a: null}}
  - {data: null}
  operations:
  - {op: remove, path: /data/a}
  - {op: add, path: /stringData, value: {b: five}}
  mistakes:
  - {data: {a: "?"}}
  - {stringData: {a: true}}
  - {type: example.com/other}
  - {immutable: true, data: {z: MQ==}}

- collection: /apis/apps/v1/namespaces/default/deployments
  # The hub leaves the meaning of a workload to the members, and their defaults too.
  membersValidate: true
  defaulted: [dnsPolicy, imagePullPolicy, progressDeadlineSeconds, protocol, restartPolicy, revisionHistoryLimit,
    schedulerName, securityContext, strategy, terminationGracePeriodSeconds, terminationMessagePath,
    terminationMessagePolicy, resources, lastTransitionTime, lastUpdateTime]
  scaled: true
  base:
    apiVersion: apps/v1
    kind: Deployment
    spec:
      selector: {matchLabels: {app: a}}
      template: {metadata: {labels: {app: a}}, spec: {containers: [{name: a, image: one}]}}
  pieces:
  - {spec: {replicas: 2}}
  - {spec: {replicas: 3, paused: true}}
  - {metadata: {annotations: {k: v}}}
  - {spec: {template: {metadata: {annotations: {k: v}}}}}
  - {spec: {template: {spec: {containers: [{name: a, image: two, args: [x, z]}]}}}}
  - {spec: {template: {spec: {containers: [{name: b, image: one}, {name: a, image: one}]}}}}
  - {spec: {template: {spec: {containers: [{name: c, image: one}, {name: b, image: two}]}}}}
  - {spec: {template: {spec: {containers: [{name: a, image: one, env: [{name: P, value: p}, {name: Q, value: q}]}]}}}}
  - {spec: {template: {spec: {containers: [{name: a, image: one, env: [{name: R, value: r}, {name: P, value: s}]}]}}}}
  - {spec: {template: {spec: {containers: [{name: a, image: one, ports: [{containerPort: 80, name: web}]}]}}}}
  - {spec: {template: {spec: {containers: [{name: a, image: one, ports: [{containerPort: 81}, {containerPort: 80}]}]}}}}
  - {spec: {template: {spec: {volumes: [{name: v, emptyDir: {medium: Memory}}]}}}}
  - {spec: {template: {spec: {nodeSelector: {a: b}, tolerations: [{key: a, operator: Exists}]}}}}
  - {spec: {template: {spec: {nodeSelector: {c: d}, tolerations: []}}}}
  - {status: {replicas: 7}}
  statuses:
  - {replicas: 1}
  - {replicas: 2, conditions: [{type: Available, status: "True"}]}
  - {conditions: [{type: Progressing, status: "True"}, {type: Available, status: "False"}]}
  removals:
  - {spec: {replicas: null, paused: null}}
  - {spec: {template: {spec: {volumes: null, nodeSelector: {a: null}}}}}
  directives:
  - {spec: {template: {spec: {containers: [{name: b, $patch: delete}]}}}}
  - {spec: {template: {spec: {containers: [{$patch: replace}, {name: a, image: three}]}}}}
  - {spec: {template: {spec: {$setElementOrder/containers: [{name: b}, {name: a}]}}}}
  - {spec: {template: {spec: {$setElementOrder/containers: [{name: a}, {name: d}], containers: [{name: d, image: one}]}}}}
  - {spec: {template: {spec: {$setElementOrder/containers: [{name: a}], containers: [{name: b, image: one}]}}}}
  - {spec: {template: {spec: {containers: [{image: one}]}}}}
  operations:
  - {op: replace, path: /spec/template/spec/containers/0/image, value: four}
  - {op: remove, path: /spec/template/spec/containers/1}
  - {op: add, path: /spec/template/spec/containers/0/env/0, value: {name: P, value: again}}
  - {op: add, path: /spec/replicas, value: many}
  mistakes:
  - {spec: {replicas: "2"}}
  - {spec: {template: {spec: {nodeSelektor: {a: b}}}}}
  - {spec: {template: {spec: {overhead: {cpu: lots}}}}}

- collection: /apis/example.com/v1/namespaces/default/widgets
  scaled: true
  base: {apiVersion: example.com/v1, kind: Widget, spec: {size: 1}}
  pieces:
  - {spec: {size: 2, colour: red}}
  - {spec: {colour: green, port: 80}}
  - {spec: {note: hello, port: web}}
  - {spec: {note: null}}
  - {spec: {tags: [a, b]}}
  - {spec: {tags: [c, a]}}
  - {spec: {tags: []}}
  - {spec: {steps: [1, 2]}}
  - {spec: {steps: []}}
  - {spec: {settings: {a: "1"}}}
  - {spec: {settings: {a: "2", b: "2"}}}
  - {spec: {settings: {}}}
  - {spec: {owner: {team: t}}}
  - {spec: {owner: {room: r}}}
  - {spec: {extra: {a: {b: 0.1}, c: [1]}}}
  - {spec: {extra: {a: {d: true}}}}
  - {spec: {extra: {a: text}}}
  - {spec: {parts: [{name: a, weight: 1.5}, {name: b}]}}
  - {spec: {parts: [{name: c}, {name: b, spare: false}, {name: a}]}}
  - {spec: {parts: [{name: d, weight: 1e-7}]}}
  - {metadata: {labels: {l: one}}}
  - {status: {phase: ignored}}
  statuses:
  - {size: 1}
  - {size: 2, phase: up}
  - {size: big}
  removals:
  - {spec: {colour: null, settings: {a: null}}}
  - {spec: {parts: null, extra: {a: null}}}
  - {metadata: {labels: null}}
  operations:
  - {op: add, path: /spec/tags/0, value: a}
  - {op: remove, path: /spec/parts/0}
  - {op: move, from: /spec/parts/0, path: /spec/parts/-}
  - {op: copy, from: /spec/owner, path: /spec/extra}
  - {op: replace, path: /spec/size, value: 3}
  mistakes:
  - {spec: {size: 10}}
  - {spec: {size: big}}
  - {spec: {colour: blue}}
  - {spec: {note: too long}}
  - {spec: {tags: [a, b, c, d]}}
  - {spec: {parts: [{name: a}, {name: a}]}}
  - {spec: {sise: 1}}
  - {metadata: {lables: {a: b}}}
  - {metadata: {labels: {a: 1}}}
