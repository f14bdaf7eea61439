"""What models and manifests look like on disk, whatever the classes in memory look like."""
