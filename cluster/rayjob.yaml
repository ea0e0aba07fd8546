# A search on an autoscaling Ray cluster that lasts as long as it does. Needs KubeRay 1.6 or later
# and kubernetes.yaml. Fill in the lines marked CHANGE. See docs/clusters.md.
apiVersion: ray.io/v1
kind: RayJob
metadata: {name: search, namespace: raydib}
spec:
  entrypoint: raydib search /shared/project/space.yaml --out /shared/runs/first --resume --address auto
  backoffLimit: 5  # a retry gets a new cluster, and --resume goes on
  shutdownAfterJobFinishes: true
  rayClusterSpec:
    rayVersion: 2.61.0
    authOptions: {mode: token}  # KubeRay makes the token, and keeps it in a Secret
    enableInTreeAutoscaling: true
    autoscalerOptions: {version: v2, idleTimeoutSeconds: 120}

    headGroupSpec:
      serviceType: ClusterIP
      rayStartParams:
        num-cpus: "0"  # runs the search itself, and no trials
      template:
        metadata:
          annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: "false"}
        spec:
          <<: &pod
            restartPolicy: Never
            securityContext: {runAsNonRoot: true, fsGroup: 1000}
            volumes:
              - {name: shared, persistentVolumeClaim: {claimName: raydib}}
          containers:
            - <<: &container
                name: ray
                image: registry.example.com/raydib:latest  # CHANGE
                volumeMounts: [{name: shared, mountPath: /shared}]
              resources:
                limits: {cpu: "2", memory: 16Gi}  # must hold the data

    workerGroupSpecs:
      - groupName: gpu  # remove this group where there are no GPUs
        replicas: 0
        minReplicas: 0
        maxReplicas: 4
        rayStartParams:
          # Ray's name for the GPU, which a search must know before the first such pod exists.
          resources: '"{\"accelerator_type:L4\": 1}"'  # CHANGE, with the nodeSelector
        template:
          spec:
            <<: *pod
            nodeSelector: {nvidia.com/gpu.product: NVIDIA-L4}  # CHANGE to your nodes' label
            tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
            containers:
              - <<: *container
                resources:
                  limits: {cpu: "3", memory: 12Gi, nvidia.com/gpu: "1"}
      - groupName: cpu
        replicas: 0
        minReplicas: 0
        maxReplicas: 4
        rayStartParams: {}
        template:
          spec:
            <<: *pod
            containers:
              - <<: *container
                resources:
                  limits: {cpu: "7", memory: 24Gi}
