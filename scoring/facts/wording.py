"""The English words that the readers of changed facts share."""

from emotrace.scoring.text.words import terms

# Verbs that take "to" and a new value.
CHANGED = (
    r"(?:changed|moved|rescheduled|postponed|pushed|brought|raised|increased|lowered|reduced|decreased|cut"
    r"|extended|shortened|updated|switched|renamed|bumped|upgraded|downgraded|migrated|adjusted|revised"
    r"|dropped|risen|rose|grown|grew|fell|fallen|upped|doubled|halved|shifted|delayed|relocated|transferred"
    r"|slipped|reverted|corrected|(?:gone|went) (?:up|down|back))"
)
# Other verbs by which one thing takes another's place.
REPLACED = (
    r"(?:replaced|swapped|traded|rewrote|rewritten|ported|rebuilt|(?:took|taken) over|ditched|quit|stopped"
    r"|(?:gave|given) up|sold|cancell?ed|left|closed|promoted)"
)
# Verbs and fillers that are neither a topic nor a value.
LIGHT = frozenset(
    terms(
        "new old use drink eat play go take work like love enjoy live get keep own want need everything "
        "altogether good anymore entirely user prefer"
    )
)
RELATIONS = frozenset(
    terms(
        "sister brother mother father mum mom dad parent son daughter wife husband partner friend cousin "
        "aunt uncle grandma grandpa neighbour neighbor colleague roommate"
    )
)
