"""From a file as people save it to explained groups: read, prepare, cluster, describe, write."""
