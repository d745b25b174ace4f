"""Pictures of groups. Each function takes `ax=`, or makes its own, and returns it."""

from .curves import choice
from .maps import places
from .profiles import profiles
from .scatter import groups
from .silhouettes import silhouettes
from .trees import tree

__all__ = ["choice", "groups", "places", "profiles", "silhouettes", "tree"]
