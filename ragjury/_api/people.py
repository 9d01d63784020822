"""`ragjury.people`: who may sign in to a dashboard that a team shares."""

from typing import Literal

from ragjury._api.project import Group
from ragjury._api.results.review import Invitation, PeopleList
from ragjury._core import access
from ragjury._render.console import Document, line
from ragjury._render.people import people_table, people_to_dict


class People(Group):
    """The functions on who may sign in to a dashboard that is served with `--sign-in`."""

    def invite(
        self,
        name: str,
        role: Literal["viewer", "reviewer", "editor", "admin"] = "reviewer",
        *,
        email: str | None = None,
    ) -> Invitation:
        """Let a person sign in. Their earlier invitation or address stops working.

        Args:
            role: A viewer reads results, a reviewer annotates, an editor does both and edits
                golden cases, and an admin does everything.
            email: The address that signs them in through OIDC, in place of an invitation.
        """
        invitation = access.invite(self._workspace, name, role, email)
        text = f"{name} can now sign in as {email}."
        if invitation:
            text = f"Send {name} the dashboard's address, with /#invitation= and `.invitation`."
        content = {"name": name, "role": role, "invitation": invitation}
        return Invitation(Document(content, [line(text)]))

    def revoke(self, name: str) -> Invitation:
        """End a person's access. Their labels stay."""
        access.revoke(self._workspace, name)
        content = {"name": name, "role": None, "invitation": None}
        return Invitation(Document(content, [line(f"{name} can no longer sign in.")]))

    def list(self) -> PeopleList:
        """List everyone who has labelled or may sign in."""
        everyone = access.list_people(self._workspace)
        return PeopleList(Document(people_to_dict(everyone), [people_table(everyone)]))


people = People()
