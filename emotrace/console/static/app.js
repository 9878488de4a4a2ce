// The console as a server shows it.

import { api } from "./common/api.js";
import { cost } from "./sessions/cost.js";
import { episode } from "./sessions/episode.js";
import { fleet } from "./sessions/fleet.js";
import { lessons } from "./sessions/lessons.js";
import { paging } from "./common/paging.js";
import { recall } from "./memories/recall.js";
import { start } from "./shell.js";
import { subject } from "./memories/subject.js";
import { subjects } from "./memories/subjects.js";
import { trouble, troubles } from "./sessions/troubles.js";

start(
  api,
  { fleet, episode, troubles, trouble, lessons, cost, paging, recall, subjects, subject },
  {
    Fleet: ["fleet", "episode"],
    Troubles: ["troubles", "trouble"],
    Lessons: ["lessons"],
    Cost: ["cost"],
    Paging: ["paging"],
    Recall: ["recall"],
    Subjects: ["subjects", "subject"],
  },
);
