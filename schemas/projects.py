"""The subject of a coding agent's run: its project. Hooks and transcripts must agree on it."""

from pathlib import PureWindowsPath

from emotrace.schemas import limits


def project_subject(folder: object) -> str:
    r"""The working folder's name, or "" if it has none. The disk is not read: the folder may be elsewhere.

    Clones of one project share a subject, and so do the worktrees that an agent keeps inside it.

    >>> project_subject("/home/ann/shop/"), project_subject(r"C:\src\shop\.claude\worktrees\fix-7")
    ('shop', 'shop')
    """
    # Takes either kind of slash.
    path = PureWindowsPath(folder.strip() if isinstance(folder, str) else "")
    for parent in path.parents:
        if parent.name == "worktrees" and parent.parent.name in (".claude", ".gemini", ".qwen"):
            path = parent.parent.parent
    return path.name[: limits.NAME_CHARS]
