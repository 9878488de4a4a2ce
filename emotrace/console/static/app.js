// The console as a server shows it.

import { api } from "./api.js";
import { cost } from "./cost.js";
import { episode } from "./episode.js";
import { fleet } from "./fleet.js";
import { lessons } from "./lessons.js";
import { paging } from "./paging.js";
import { recall } from "./recall.js";
import { start } from "./shell.js";
import { subject } from "./subject.js";
import { subjects } from "./subjects.js";
import { trouble, troubles } from "./troubles.js";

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
