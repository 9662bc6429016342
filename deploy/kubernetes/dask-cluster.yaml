# A standing cluster for cronjob.yaml; it needs the Dask Kubernetes operator.
apiVersion: kubernetes.dask.org/v1
kind: DaskCluster
metadata:
  name: distrep
spec:
  scheduler:
    spec:
      securityContext: {runAsNonRoot: true}
      containers:
        - name: scheduler
          image: distrep:0.3.0
          args: [dask, scheduler, --no-dashboard]
          ports:
            - {name: tcp-comm, containerPort: 8786, protocol: TCP}
            - {name: http-dashboard, containerPort: 8787, protocol: TCP} # The operator needs it.
          readinessProbe:
            tcpSocket: {port: tcp-comm}
          resources:
            requests: {cpu: "1", memory: 4Gi}
    service:
      type: ClusterIP
      selector: {dask.org/cluster-name: distrep, dask.org/component: scheduler}
      ports:
        - {name: tcp-comm, port: 8786, protocol: TCP, targetPort: tcp-comm}
        - {name: http-dashboard, port: 8787, protocol: TCP, targetPort: http-dashboard}
  worker:
    replicas: 4
    spec:
      securityContext: {runAsNonRoot: true}
      containers:
        - name: worker
          image: distrep:0.3.0
          args: [dask, worker, --name, $(DASK_WORKER_NAME), --nthreads, "4", --memory-limit, 7GiB]
          envFrom:
            - secretRef: {name: distrep-s3}
          resources:
            requests: {cpu: "4", memory: 8Gi, ephemeral-storage: 20Gi}
            limits: {memory: 8Gi}
---
# Whoever can reach a Dask process can run code in it, with the credentials above.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: distrep
spec:
  podSelector:
    matchLabels: {dask.org/cluster-name: distrep}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {dask.org/cluster-name: distrep}
        - podSelector:
            matchLabels: {app.kubernetes.io/name: distrep-job}
        - namespaceSelector: # Where the operator runs.
            matchLabels: {kubernetes.io/metadata.name: dask-operator}
