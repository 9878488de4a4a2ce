"""English function words, and the inflections that a stemmer cannot undo."""

_STOP_WORDS = """
a about after again all also am an and any are as at be because been before being between both but by can
could did do does doing done during each for from had has have having he her here hers herself him himself
his how i if in into is it its itself just me might more most much must my myself no nor not now of off on
once only or other our ours ourselves out over own s same shall she should so some such t than that the
their theirs them themselves then there these they this those through to too under until up us very was we
were what when where which while who whom whose why will with would you your yours yourself yourselves
"""
STOP_WORDS = frozenset(_STOP_WORDS.split())

TITLES = frozenset({"the", "dr", "mr", "mrs", "ms", "miss", "mx", "prof", "sir"})

_IRREGULAR = """
become:became begin:began,begun break:broke,broken bring:brought build:built buy:bought catch:caught
child:children choose:chose,chosen come:came draw:drew,drawn drink:drank drive:drove,driven eat:ate,eaten
fall:fell,fallen feel:felt fight:fought find:found fly:flew,flown foot:feet forget:forgot,forgotten
freeze:froze,frozen get:got,gotten give:gave,given go:went,gone,goes grow:grew,grown hear:heard
hide:hid,hidden hold:held keep:kept know:knew,known lead:led leave:left lose:lost make:made man:men
mean:meant meet:met mouse:mice pay:paid ride:rode,ridden run:ran say:said see:saw,seen sell:sold send:sent
shake:shook shoot:shot sing:sang,sung sit:sat sleep:slept speak:spoke,spoken spend:spent stand:stood
steal:stole,stolen swim:swam take:took,taken teach:taught tell:told think:thought throw:threw,thrown
tooth:teeth understand:understood wake:woke wear:wore,worn win:won woman:women write:wrote,written
"""
IRREGULAR = {
    form: entry.split(":")[0] for entry in _IRREGULAR.split() for form in entry.split(":")[1].split(",")
}
