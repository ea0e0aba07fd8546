# What outlives a RayJob: a closed namespace, a shared volume, and a pod from which to reach it.
# Deleting these deletes the runs. See docs/clusters.md.
apiVersion: v1
kind: Namespace
metadata: {name: raydib}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: raydib, namespace: raydib}
spec:
  podSelector: {}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector: {}
    - from:  # the operator asks the head how the job is doing
        - namespaceSelector: {}
          podSelector:
            matchLabels: {app.kubernetes.io/component: kuberay-operator}
      ports: [{port: 8265}]
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: raydib, namespace: raydib}
spec:
  storageClassName: shared  # CHANGE to a class that offers ReadWriteMany
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 200Gi}
---
apiVersion: v1
kind: Pod
metadata: {name: files, namespace: raydib}
spec:
  automountServiceAccountToken: false
  securityContext: {runAsNonRoot: true, fsGroup: 1000}
  containers:
    - name: files
      image: registry.example.com/raydib:latest  # CHANGE
      command: [sleep, infinity]
      resources:
        requests: {cpu: 100m, memory: 1Gi}
      volumeMounts: [{name: shared, mountPath: /shared}]
  volumes:
    - {name: shared, persistentVolumeClaim: {claimName: raydib}}
